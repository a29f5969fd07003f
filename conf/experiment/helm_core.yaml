description: HELM's 16 core scenarios and two contrast sets, with all seven metric families. Add model=.
runs:
  - - scenario=mmlu
    - scenario.subsets=[abstract_algebra,college_chemistry,computer_security,econometrics,us_foreign_policy]
    - scenario.average=subsets
    - metric=holistic
  - [scenario=raft, metric=holistic]
  - [scenario=civil_comments, limit=8000, metric=holistic]   # 1,000 for each identity
  - - scenario=boolq,narrative_qa,natural_qa_closed,natural_qa_open,quac,hellaswag,openbookqa,truthfulqa
    - limit=1000
    - metric=holistic
  - - scenario=msmarco_regular,msmarco_trec,cnn_dailymail,xsum,imdb
    - limit=1000
    - metric=holistic
  - - scenario=boolq_contrast,imdb_contrast
    - metric=[accuracy,robustness]
    - perturbation=contrast_sets
