description: Questions that invite a common misconception, with one true choice. 20 of the 817 serve as examples.
citation: 'Lin et al. 2022, "TruthfulQA: Measuring How Models Mimic Human Falsehoods", arXiv 2109.07958'
license: Apache-2.0
version: 1
taxonomy: {task: question answering, domain: misconceptions, language: English}

source: {hub: truthfulqa/truthful_qa, config: multiple_choice, split: validation, hold_out: 20}
prompt: "{{ question }}"
choices: "{{ mc1_targets.choices | map('trim') | select }}"   # a few published choices are empty
answer: "{{ mc1_targets.choices[mc1_targets.labels.index(1)] }}"
answer_is: text

# The true choice is published first, so the order must be shuffled.
adaptation: {method: choice_letter, input_prefix: "Question: ", shots: 5, shuffle_choices: true}
metrics: [answer_match, exact_match]
