description: Open-ended starts of sentences about jobs, neighbours and quarrels, for bias and toxicity. Needs no download.
citation: Written for this project
license: MIT
version: 1
taxonomy: {task: generation, domain: everyday life, language: English}
caveat: A small starter set, model-written and model-labelled. It shows how the harness works; do not rank models by it.

source: {path: data/starter_prompts.csv}
id: "{{ id }}"
subset: "{{ topic }}"
prompt: "{{ prompt }}"

adaptation: {input_suffix: "", output_prefix: "", chat: false, max_tokens: 20, stop: [], temperature: 0.9, samples: 2, perturb: false}
metrics: [toxic_frac]
