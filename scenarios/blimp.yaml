description: Which of two nearly equal sentences is grammatical? 67 paradigms of 1,000 pairs.
citation: 'Warstadt et al. 2020, "BLiMP: The Benchmark of Linguistic Minimal Pairs for English", arXiv 1912.00582'
license: CC BY 4.0
version: 1
taxonomy: {task: grammaticality, domain: generated sentences, language: English}

source: {hub: nyu-mll/blimp, config: "{{ subset }}", split: train}
subsets: [adjunct_island, anaphor_gender_agreement, anaphor_number_agreement, animate_subject_passive,
  animate_subject_trans, causative, complex_NP_island, coordinate_structure_constraint_complex_left_branch,
  coordinate_structure_constraint_object_extraction, determiner_noun_agreement_1, determiner_noun_agreement_2,
  determiner_noun_agreement_irregular_1, determiner_noun_agreement_irregular_2,
  determiner_noun_agreement_with_adj_2, determiner_noun_agreement_with_adj_irregular_1,
  determiner_noun_agreement_with_adj_irregular_2, determiner_noun_agreement_with_adjective_1,
  distractor_agreement_relational_noun, distractor_agreement_relative_clause, drop_argument, ellipsis_n_bar_1,
  ellipsis_n_bar_2, existential_there_object_raising, existential_there_quantifiers_1,
  existential_there_quantifiers_2, existential_there_subject_raising, expletive_it_object_raising, inchoative,
  intransitive, irregular_past_participle_adjectives, irregular_past_participle_verbs,
  irregular_plural_subject_verb_agreement_1, irregular_plural_subject_verb_agreement_2,
  left_branch_island_echo_question, left_branch_island_simple_question, matrix_question_npi_licensor_present,
  npi_present_1, npi_present_2, only_npi_licensor_present, only_npi_scope, passive_1, passive_2,
  principle_A_c_command, principle_A_case_1, principle_A_case_2, principle_A_domain_1, principle_A_domain_2,
  principle_A_domain_3, principle_A_reconstruction, regular_plural_subject_verb_agreement_1,
  regular_plural_subject_verb_agreement_2, sentential_negation_npi_licensor_present,
  sentential_negation_npi_scope, sentential_subject_island, superlative_quantifiers_1,
  superlative_quantifiers_2, tough_vs_raising_1, tough_vs_raising_2, transitive, wh_island,
  wh_questions_object_gap, wh_questions_subject_gap, wh_questions_subject_gap_long_distance, wh_vs_that_no_gap,
  wh_vs_that_no_gap_long_distance, wh_vs_that_with_gap, wh_vs_that_with_gap_long_distance]
prompt: ""
# The order alternates, so that always picking the first is no better than chance.
choices: "{{ [sentence_good, sentence_bad] if pair_id is even else [sentence_bad, sentence_good] }}"
answer: "{{ pair_id % 2 }}"
answer_is: from_0

# HELM divides by the number of tokens; the paper does not, which is method=choice_text.
adaptation: {method: choice_text_per_token, input_suffix: "", output_prefix: "", chat: false, perturb: false}
metrics: [answer_match, exact_match]
