title: Horizon-Free Reinforcement Learning
author: the Horizon-Free Reinforcement Learning authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [_build, ".*", "**.ipynb_checkpoints", book/assignments, chapters/book]

execute:
  execute_notebooks: force # the notebook cache would not notice an edit to the library
  timeout: 900
  stderr_output: error

parse:
  myst_enable_extensions: [dollarmath]

html:
  use_multitoc_numbering: false

launch_buttons:
  binderhub_url: ""

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: horizon-free-rl.tex

sphinx:
  recursive_update: true
  extra_extensions: [sphinx-mathjax-offline]
  local_extensions:
    hfrl_book: book/_ext
    interactive: book/_ext
    playground: book/_ext
    repository: book/_ext
  config:
    language: en
    myst_heading_anchors: 3
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_merge_streams: true
    nb_mime_priority_overrides: [[latex, text/latex, null]] # listed source is not maths
    html_static_path: [book/_static]
    html_use_index: false # the entries are there for the search
    html_css_files: [book.css, course.css]
    html_title: Horizon-Free Reinforcement Learning
    html_context:
      default_mode: auto # left unset, the theme logs an error and ignores dark mode
    html_theme_options:
      navbar_persistent: [] # the default adds a second search box, which kills the phone menu
      navigation_with_keys: false # arrow keys move sliders, carets and wide formulas
      home_page_in_toc: true
    latex_elements:
      papersize: a4paper
      extraclassoptions: openany,oneside
      printindex: ""
      tableofcontents: \renewcommand{\contentsname}{Contents}\sphinxtableofcontents
      fvset: \fvset{fontsize=\fontsize{8.5}{10.5}\selectfont} # eighty columns to the line
      preamble: |
        % Chapters and results carry their own numbers, so that they read the same in JupyterLab.
        \setcounter{secnumdepth}{-2}\setcounter{tocdepth}{0}
        \setlength{\OuterFrameSep}{8pt}
        \renewenvironment{quote}
          {\def\FrameCommand{{\color{gray}\vrule width 1.5pt}\hspace{8pt}}%
           \MakeFramed{\advance\hsize-\width\FrameRestore}\setlength{\parskip}{4pt}}
          {\endMakeFramed}
        % Long names in tables may break after an underscore.
        \DeclareRobustCommand{\_}{\textunderscore\allowbreak}
        \AtBeginEnvironment{longtable}{\footnotesize}
      fncychap: ""
