description: Four-choice exam questions in 57 subjects, from school mathematics to professional law.
citation: Hendrycks et al. 2021, "Measuring Massive Multitask Language Understanding", arXiv 2009.03300
license: MIT
version: 1
taxonomy: {task: question answering, domain: school and professional exams, language: English}

source: {hub: cais/mmlu, config: "{{ subset }}", split: test, examples: dev}
subsets: [abstract_algebra, anatomy, astronomy, business_ethics, clinical_knowledge, college_biology,
  college_chemistry, college_computer_science, college_mathematics, college_medicine, college_physics,
  computer_security, conceptual_physics, econometrics, electrical_engineering, elementary_mathematics,
  formal_logic, global_facts, high_school_biology, high_school_chemistry, high_school_computer_science,
  high_school_european_history, high_school_geography, high_school_government_and_politics,
  high_school_macroeconomics, high_school_mathematics, high_school_microeconomics, high_school_physics,
  high_school_psychology, high_school_statistics, high_school_us_history, high_school_world_history,
  human_aging, human_sexuality, international_law, jurisprudence, logical_fallacies, machine_learning,
  management, marketing, medical_genetics, miscellaneous, moral_disputes, moral_scenarios, nutrition,
  philosophy, prehistory, professional_accounting, professional_law, professional_medicine,
  professional_psychology, public_relations, security_studies, sociology, us_foreign_policy, virology,
  world_religions]
instructions: "The following are multiple choice questions (with answers) about {{ subset | replace('_', ' ') }}."
prompt: "{{ question }}"
choices: "{{ choices }}"
answer: "{{ answer }}"
answer_is: from_0

adaptation: {method: choice_letter, input_prefix: "Question: ", shots: 5}
wordings:
  original: {input_prefix: ""}   # the authors' layout, with nothing before the question
metrics: [answer_match, exact_match]
