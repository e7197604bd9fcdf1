format: jb-book
root: book/index
parts:
  - caption: Try it
    chapters:
      - file: book/playground
  - caption: The question
    chapters:
      - file: chapters/00_first_learner
      - file: chapters/01_episodes_and_regret
      - file: chapters/02_curse_of_horizon
  - caption: Down to log H
    chapters:
      - file: chapters/03_variance
      - file: chapters/04_mvp
      - file: chapters/05_last_log
  - caption: Stationary policies
    chapters:
      - file: chapters/06_nearly_as_good
      - file: chapters/07_concentrated_and_stable
  - caption: The algorithm
    chapters:
      - file: chapters/08_confidence_sets
      - file: chapters/09_reference_model
      - file: chapters/10_exploration
      - file: chapters/11_complete_algorithm
      - file: chapters/12_verdict
      - file: chapters/13_collect_on_sight
  - caption: Appendices
    chapters:
      - file: chapters/A_billion_steps
      - file: chapters/B_your_own
  - caption: The proofs
    chapters:
      - file: chapters/P00_first_learner
      - file: chapters/P01_episodes_and_regret
      - file: chapters/P02_curse_of_horizon
      - file: chapters/P03_variance
      - file: chapters/P04_mvp
      - file: chapters/P05_last_log
      - file: chapters/P06_nearly_as_good
      - file: chapters/P07_concentrated_and_stable
      - file: chapters/P08_confidence_sets
      - file: chapters/P09_reference_model
      - file: chapters/P10_exploration
      - file: chapters/P11_complete_algorithm
      - file: chapters/P12_verdict
      - file: chapters/P13_collect_on_sight
      - file: chapters/C_concentration
      - file: chapters/D_lower_bounds
      - file: chapters/E_papers_route
  - caption: Reference
    chapters:
      - file: book/glossary
      - file: book/notation
      - file: book/paper-map
      - file: book/reading-notes
      - file: book/constants
      - file: book/api
      - file: book/benchmarks
      - file: book/teaching
      - file: book/building
      - file: book/bibliography
