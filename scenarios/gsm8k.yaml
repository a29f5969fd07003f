description: School arithmetic word problems, answered after a chain of thought.
citation: Cobbe et al. 2021, "Training Verifiers to Solve Math Word Problems", arXiv 2110.14168
license: MIT
version: 1
taxonomy: {task: reasoning, domain: school mathematics, language: English}

source: {hub: openai/gsm8k, config: main, split: test, examples: train}
prompt: "{{ question }}"
answer: "{{ answer.rpartition('####')[2] | trim | replace(',', '') }}"
explanation: "{{ answer | replace('####', 'The answer is') | replace('\\n', ' ') }}."

# No `stop`: plain text then ends at the next "Q:", and a chat model may write several paragraphs.
adaptation: {input_prefix: "Q: ", output_prefix: "A: ", shots: 5, chain_of_thought: true, max_tokens: 400, extract: number}
metrics: [answer_match, final_number_exact_match]
