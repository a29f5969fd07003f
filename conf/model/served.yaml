_target_: harness.models.served.ServedModel
url: null
id: null
about:
  description: Any OpenAI-compatible server. Give model.url=http://host:port/v1 and model.id=NAME.
