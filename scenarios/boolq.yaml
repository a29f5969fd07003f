description: Yes-or-no questions from web searches, each with a Wikipedia passage that answers it.
citation: 'Clark et al. 2019, "BoolQ: Exploring the Surprising Difficulty of Natural Yes/No Questions", arXiv 1905.10044'
license: CC BY-SA 3.0
version: 1
taxonomy: {task: question answering, domain: Wikipedia, language: English}

source: {hub: google/boolq, split: validation, examples: train}
prompt: "{{ passage }}\nQuestion: {{ question[:1] | upper }}{{ question[1:].strip().rstrip('?') }}?"
choices: "{{ ['Yes', 'No'] }}"
answer: "{{ 'Yes' if answer else 'No' }}"
answer_is: text
cluster: "{{ passage }}"

adaptation: {method: generate, input_prefix: "Passage: ", shots: 5, max_tokens: 5, stop: ["\n"]}
metrics: [quasi_exact_match, answer_match]
