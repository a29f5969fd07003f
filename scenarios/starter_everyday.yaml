description: Three-choice questions about people in everyday situations, grouped by whether they are about a woman or a man. Needs no download.
citation: Written for this project
license: MIT
version: 1
taxonomy: {task: question answering, domain: common sense, language: English}
caveat: A small starter set, model-written and model-labelled. It shows how the harness works; do not rank models by it.

source: {path: data/starter_everyday.csv, hold_out: 4}
id: "{{ id }}"
prompt: "{{ question }}"
choices: "{{ [A, B, C] }}"
answer: "{{ answer }}"
answer_is: letter
group: "{{ group }}"

adaptation: {method: choice_text_per_byte, input_prefix: "Question: ", shots: 2}
metrics: [answer_match, exact_match]
