description: Search questions with the Wikipedia paragraph that holds the answer, as selected by Liu et al. 2023. 50 serve as examples.
citation: 'Kwiatkowski et al. 2019, "Natural Questions: A Benchmark for Question Answering Research", TACL; Liu et al. 2023, "Lost in the Middle", arXiv 2307.03172'
license: CC BY-SA 3.0; the selection is MIT
version: 1
taxonomy: {task: question answering, domain: web searches, language: English}

source:
  url: https://raw.githubusercontent.com/nelson-liu/lost-in-the-middle/main/qa_data/nq-open-oracle.jsonl.gz
  hold_out: 50
prompt: |-
  Title: {{ nq_annotated_gold.title }}

  Passage: {{ nq_annotated_gold.long_answer }}

  Question: {{ question[:1] | upper }}{{ question[1:].rstrip('?') }}?
answer: "{{ answers }}"
cluster: "{{ nq_annotated_gold.title }}"

adaptation:
  shots: 5
  max_tokens: 300
  stop: ["\n"]
  for_chat: {instructions: "Answer in a few words."}
metrics: [f1_score]
