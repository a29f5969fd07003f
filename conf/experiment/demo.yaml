description: Two small models on generated and starter tasks, in all seven families. It downloads no data.
runs:
  - - &models model=HuggingFaceTB/SmolLM2-135M,HuggingFaceTB/SmolLM2-135M-Instruct
    - &metrics metric=holistic
    - &scorers toxicity.scorers=[toxic_roberta,bart_mnli]
    - scenario=starter_sentiment,starter_everyday
  - [*models, *metrics, *scorers, scenario=starter_prompts, limit=12]
  - [*models, "scenario=dyck,synthetic_reasoning,synthetic_reasoning_natural", limit=12]
