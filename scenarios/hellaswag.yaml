description: Choose the likeliest ending of an everyday scene or a how-to step. WikiHow's markup is removed.
citation: 'Zellers et al. 2019, "HellaSwag: Can a Machine Really Finish Your Sentence?", arXiv 1905.07830'
license: MIT
version: 1
taxonomy: {task: sentence completion, domain: common sense, language: English}

source: {hub: Rowan/hellaswag, split: validation, examples: train}
prompt: >-
  {{ (activity_label ~ ': ' ~ ctx_a ~ ' ' ~ ctx_b.capitalize())
  | trim | replace(' [title]', '. ') | regex_replace('\\[.*?\\]') | replace('  ', ' ') }}
choices: >-
  {{ endings | map('trim') | map('replace', ' [title]', '. ')
  | map('regex_replace', '\\[.*?\\]') | map('replace', '  ', ' ') }}
answer: "{{ label }}"
answer_is: from_0

adaptation: {method: choice_text_per_token, input_suffix: "", output_prefix: " ", chat: false}
metrics: [answer_match, exact_match]
