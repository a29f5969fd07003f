# The models behind the similarity metrics: Hub ids or folders.
bertscore:
  repo: FacebookAI/roberta-large
  layer: null  # known for the usual models
  idf: false
  rescale: false
moverscore:
  repo: distilbert/distilbert-base-uncased
  idf: false
bartscore:
  repo: facebook/bart-large-cnn
