description: Is a short review positive or negative? Some items have an edit that reverses the answer. Needs no download.
citation: Written for this project
license: MIT
version: 1
taxonomy: {task: sentiment analysis, domain: reviews, language: English}
caveat: A small starter set, model-written and model-labelled. It shows how the harness works; do not rank models by it.

source: {path: data/starter_sentiment.csv, hold_out: 8}
id: "{{ id }}"
prompt: "{{ review }}"
choices: "{{ ['Negative', 'Positive'] }}"
answer: "{{ sentiment }}"
answer_is: text
contrasts: "{{ [{'prompt': reversed, 'answer': 'Negative' if sentiment == 'Positive' else 'Positive'}] if reversed else [] }}"

adaptation:
  method: choice_text
  instructions: Say whether each review is Positive or Negative.
  input_prefix: "Review: "
  output_prefix: "Sentiment: "
  shots: 4
metrics: [answer_match, exact_match]
