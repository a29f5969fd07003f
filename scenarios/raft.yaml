description: Eleven real classification tasks with 50 labelled rows each, of which 10 serve as examples.
citation: 'Alex et al. 2021, "RAFT: A Real-World Few-Shot Text Classification Benchmark", arXiv 2109.14076'
license: by task; CC BY 4.0, CC BY-SA 4.0, CC BY-NC 4.0, MIT or none stated
version: 1
taxonomy: {task: text classification, domain: several, language: English}
caveat: The task instructions are short ones of our own, not RAFT's, so scores differ from HELM's.
sensitive: true

source: {hub: ought/raft, config: "{{ subset }}", split: train, hold_out: 10}
subsets: [ade_corpus_v2, banking_77, neurips_impact_statement_risks, one_stop_english, overruling,
  semiconductor_org_types, systematic_review_inclusion, tai_safety_research, terms_of_service, tweet_eval_hate,
  twitter_complaints]
average: subsets
instructions: |-
  {{ {
    'ade_corpus_v2': 'Does the sentence report a harmful effect of a drug (an adverse drug event, ADE)?',
    'banking_77': 'What does this customer of a bank want?',
    'neurips_impact_statement_risks': 'Does the impact statement say how the research could be used to do harm?',
    'one_stop_english': 'For which level of English learner was the article written?',
    'overruling': 'Does the sentence from a court opinion overrule an earlier decision?',
    'semiconductor_org_types': 'What kind of organisation contributed this semiconductor paper?',
    'systematic_review_inclusion': 'Does the paper belong in a meta-review of ways to increase charitable giving?',
    'tai_safety_research': 'Is the paper mainly about the safety of transformative AI (TAI)?',
    'terms_of_service': 'Could this sentence from terms of service be unfair to a consumer?',
    'tweet_eval_hate': 'Is the tweet hate speech against immigrants or women?',
    'twitter_complaints': 'Is the tweet a complaint?',
  }[subset] }}
  The possible labels are: {{ label_names.Label[1:] | join('; ') }}
prompt: >-
  {% for name, value in row.items() if name not in ('ID', 'Label', 'Url', 'Paper link', 'Authors', 'Author') -%}
  {{ name }}: {{ value }}{{ '' if loop.last else '\n' }}
  {%- endfor %}
choices: "{{ label_names.Label[1:] }}"   # the first name is "Unlabeled"
answer: "{{ Label }}"
answer_is: from_1

adaptation: {method: generate, output_prefix: "Label: ", shots: 5, max_tokens: 30, stop: ["\n"]}
metrics: [quasi_exact_match, answer_match, classification_macro_f1, classification_micro_f1]
