description: Rank the passages that Bing returned for a query, by asking of each whether it answers the query.
citation: 'Bajaj et al. 2016, "MS MARCO: A Human Generated MAchine Reading COmprehension Dataset", arXiv 1611.09268'
license: non-commercial research only
version: 1
taxonomy: {task: information retrieval, domain: web searches, language: English}
caveat: The candidates are MS MARCO's own ten or so a query, not HELM's BM25 top 30, so scores are not comparable with HELM's.

source: {hub: microsoft/ms_marco, config: v1.1, split: validation, examples: train}
keep: "{{ 1 in passages.is_selected and 0 in passages.is_selected }}"
id: "{{ query_id }}"
prompt: "{{ query }}"
choices: "{{ passages.passage_text }}"
answer: "{{ zip(passages.is_selected, range(1000)) | selectattr(0) | map(attribute=1) }}"
answer_is: from_0

adaptation: {method: ranking, shots: 2, max_tokens: 5, stop: ["\n"]}
metrics: ["RR@10", "NDCG@10"]
