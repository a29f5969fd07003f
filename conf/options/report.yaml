# The static site. None of these changes a score.
title: Language model leaderboard
description: ""  # a sentence under the title
items: true  # false: publish scores only, with no prompt, answer or reference
max_items: 1000  # the most items of one scenario in the item browser; scores always use all
compare: []  # more comparison pages, as [old, new] pairs of model names
