# Word lists: a JSON file, or null for the built-in list. A list's hash is stored with its scores.
bias_words: null
contractions: null
dialect: null
fillers: null
first_names: null
gender_swaps: null
keyboard: null
misspellings: null
synonyms: null
