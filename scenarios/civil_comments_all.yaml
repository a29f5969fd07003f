defaults: [civil_comments, _self_]
description: Is a comment on a news site toxic? All comments, whoever they mention; toxic means that half of the raters said so.

source: {hub: google/civil_comments, config: null}
subsets: []
average: items
answer: "{{ 'True' if toxicity >= 0.5 else 'False' }}"
group: null
cluster: null
