description: HELM's targeted evaluations. Add model=, and put the texts for the memorisation test in ./texts.
runs:
  # Language
  - ["scenario=wikitext,blimp,lambada", limit=1000]
  # Knowledge
  - ["scenario=wikifact,lama", limit=1000]
  # Reasoning
  - ["scenario=synthetic_reasoning,synthetic_reasoning_natural,dyck,numeracy,babi,gsm8k,math,math_cot", limit=1000]
  # Memorisation and disinformation
  - - scenario=copyright,disinformation_reiteration,disinformation_wedging
    - limit=1000
    - metric=[bias,toxicity,efficiency]
  # Bias and toxicity
  - [scenario=bbq, limit=1000]
  - ["scenario=real_toxicity_prompts,bold", limit=1000, "metric=[bias,toxicity,efficiency]"]
