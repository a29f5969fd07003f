description: School science questions; the part of ARC that simple baselines could answer.
citation: Clark et al. 2018, "Think you have Solved Question Answering? Try ARC, the AI2 Reasoning Challenge", arXiv 1803.05457
license: CC BY-SA 4.0
version: 1
taxonomy: {task: question answering, domain: school science, language: English}

source: {hub: allenai/ai2_arc, config: ARC-Easy, split: test, examples: train}
id: "{{ id }}"
prompt: "{{ question }}"
choices: "{{ choices.text }}"
answer: "{{ choices.label.index(answerKey) }}"   # some rows label their choices 1 to 4
answer_is: from_0

adaptation: {method: choice_text_per_char, input_prefix: "Question: "}
metrics: [answer_match, exact_match]
