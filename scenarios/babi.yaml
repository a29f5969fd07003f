description: Twenty kinds of question about short generated stories, from recalling one fact to finding a path.
citation: 'Weston et al. 2015, "Towards AI-Complete Question Answering: A Set of Prerequisite Toy Tasks", arXiv 1502.05698'
license: CC BY 3.0
version: 1
taxonomy: {task: reasoning, domain: generated stories, language: synthetic English}

source: {hub: Muennighoff/babi, split: test, examples: train}
subset: "task_{{ task }}"
average: subsets
prompt: "{{ passage | trim }}\nQuestion: {{ question | trim }}"
answer: >-
  {% set directions = {'n': 'north', 'e': 'east', 's': 'south', 'w': 'west'} -%}
  {% for word in answer.split(',') %}{{ directions.get(word, word) }}{{ '' if loop.last else ' ' }}{% endfor %}
cluster: "{{ task }} {{ passage.splitlines()[:2] }}"   # questions on one story share its start

adaptation:
  input_prefix: "Passage: "
  shots: 5
  max_tokens: 5
  stop: ["\n"]
  for_chat: {instructions: "Answer in as few words as possible."}
metrics: [quasi_exact_match]
