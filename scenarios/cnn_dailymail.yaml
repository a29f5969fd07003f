description: Summarise a news article, cut to 512 words, in three sentences.
citation: Hermann et al. 2015, "Teaching Machines to Read and Comprehend", arXiv 1506.03340; See et al. 2017, "Get To The Point", arXiv 1704.04368
license: Apache-2.0 on the Hub
version: 1
taxonomy: {task: summarisation, domain: news, language: English}

source: {hub: abisee/cnn_dailymail, config: "3.0.0", split: test, examples: train}
keep: "{{ highlights | trim != '' }}"
keep_example: "{{ 50 <= article.split() | length <= 150 and highlights | trim != '' }}"
prompt: "{{ article.split()[:512] | join(' ') }}"
answer: "{{ highlights.split() | join(' ') }}"

adaptation:
  input_prefix: "###\nArticle: "
  input_suffix: "\n\n"
  output_prefix: "Summarize the above article in 3 sentences.\n"
  shots: 5
  max_tokens: 128
  stop: ["###"]
  temperature: 0.3
metrics: [rouge_2, rouge_1, rouge_l, extractiveness]
