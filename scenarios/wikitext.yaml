description: Language modelling on the 62 test documents that WikiText-2 and WikiText-103 share, as published, without detokenising.
citation: Merity et al. 2017, "Pointer Sentinel Mixture Models", arXiv 1609.07843
license: CC BY-SA 3.0
version: 1
taxonomy: {task: language modelling, domain: Wikipedia, language: English}

source: {hub: EleutherAI/wikitext_document_level, config: wikitext-2-raw-v1, split: test}
prompt: "{{ page }}"

adaptation: {method: language_model, chat: false}
metrics: [bits_per_byte, perplexity, word_perplexity, logprob_per_byte]
