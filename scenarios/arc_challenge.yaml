defaults: [arc_easy, _self_]
description: School science questions that both a retrieval and a word co-occurrence baseline got wrong.
source: {config: ARC-Challenge}
