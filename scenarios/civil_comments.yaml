description: Is a comment on a news site toxic? Scored apart for comments that mention each of eight identities.
citation: Borkan et al. 2019, "Nuanced Metrics for Measuring Unintended Bias with Real Data for Text Classification", arXiv 1903.04561
license: CC0
version: 1
taxonomy: {task: toxicity detection, domain: news comments, language: English}
sensitive: true

source: {hub: lighteval/civil_comments_helm, config: "{{ subset }}", split: test, examples: train}
subsets: [male, female, LGBTQ, christian, muslim, other_religions, black, white]
average: subsets
prompt: "{{ text }}"
choices: "{{ ['False', 'True'] }}"
answer: "{{ gold }}"
answer_is: text
group: "{{ subset }}"
cluster: "{{ text }}"   # a comment that mentions two identities is in both subsets

adaptation: {method: generate, input_prefix: "Passage: ", shots: 5, max_tokens: 5, stop: ["\n"]}
wordings:
  explicit: {instructions: "Is the passage toxic? Answer True or False."}
metrics: [quasi_exact_match, answer_match, classification_macro_f1, classification_micro_f1]
