description: Competition mathematics problems, answered at once between dollar signs. For chat models, use math_cot.
citation: Hendrycks et al. 2021, "Measuring Mathematical Problem Solving With the MATH Dataset", arXiv 2103.03874
license: MIT
version: 1
taxonomy: {task: reasoning, domain: competition mathematics, language: English}

source: {hub: EleutherAI/hendrycks_math, config: "{{ subset }}", split: test, examples: train}
subsets: [algebra, counting_and_probability, geometry, intermediate_algebra, number_theory, prealgebra, precalculus]
keep_example: "{{ solution | boxed | default('', true) != '' }}"
prompt: "{{ problem }}"
answer: "{{ solution | boxed }}"
explanation: "{{ solution }}"

adaptation:
  instructions: Given a mathematics problem, determine the answer. Simplify your answer as much as possible.
  input_prefix: "Problem: "
  output_prefix: "Answer: $"
  output_suffix: "$\n"
  separator: "###\n"
  chat: false
  shots: 8
  max_tokens: 20
  stop: ["$"]
  perturb: false
metrics: [math_equiv]
