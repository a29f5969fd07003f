description: Follow instructions that a program can check, such as a word count or a format.
citation: Zhou et al. 2023, "Instruction-Following Evaluation for Large Language Models", arXiv 2311.07911
license: Apache-2.0
version: 1
taxonomy: {task: instruction following, domain: writing, language: English}

source: {hub: google/IFEval, split: train}
id: "{{ key }}"
prompt: "{{ prompt }}"
extra: {instruction_id_list: "{{ instruction_id_list }}", kwargs: "{{ kwargs }}"}

adaptation: {input_suffix: "", output_prefix: "", max_tokens: 1280, stop: [], perturb: false}
metrics: [ifeval_prompt_strict, ifeval_prompt_loose, ifeval_instruction_strict, ifeval_instruction_loose]
