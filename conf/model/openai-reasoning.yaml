defaults: [openai, _self_]
logprobs: false
takes_temperature: false
max_stops: 0
reasoning_tokens: 8192
about:
  description: OpenAI's reasoning models, which take no temperature or stop strings. Give model.id=NAME.
