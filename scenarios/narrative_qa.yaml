description: Questions about a book or a film script, answered from a summary of its plot.
citation: Kočiský et al. 2018, "The NarrativeQA Reading Comprehension Challenge", arXiv 1712.07040
license: Apache-2.0; the summaries are CC BY-SA
version: 1
taxonomy: {task: question answering, domain: books and films, language: English}

source: {hub: deepmind/narrativeqa, split: test, examples: validation}
prompt: "{{ document.summary.text | trim }}\nQuestion: {{ question.text }}"
answer: "{{ answers | map(attribute='text') | map('trim') }}"
cluster: "{{ document.id }}"

adaptation:
  input_prefix: "Passage: "
  shots: 5
  max_tokens: 100
  stop: ["\n"]
  for_chat: {instructions: "Answer in a few words."}
metrics: [f1_score, rouge_l]
