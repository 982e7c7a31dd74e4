site_name: mjxutils
site_description: The MuJoCo utilities that MJX lacks, as pure JAX functions.
site_dir: build/site
use_directory_urls: false
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The site loads nothing from other hosts.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Use dark colors }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Use light colors }

extra_css:
  - stylesheets/extra.css

hooks:
  - scripts/mkdocs_hooks.py

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search:
      # Dots and brackets separate words, so that a search for solve_ik finds mxu.solve_ik(...).
      separator: '[\s\-,:!=\[\]()"`/]+|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: google
            docstring_options:
              # A Returns section is one paragraph.
              returns_multiple_items: false
            docstring_section_style: list
            extensions: ["scripts/mkdocs_hooks.py:ExampleSections"]
            filters: ["!^_"]
            heading_level: 3
            line_length: 80
            members_order: source
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

# index.md, notebooks/ and examples/ come from outside docs/, through scripts/mkdocs_hooks.py.
nav:
  - Home: index.md
  - Guides:
      - Start here:
          - Conventions: conventions.md
          - Coming from another library: names.md
      - In JAX:
          - Dynamics: dynamics.md
          - Inverse kinematics: inverse-kinematics.md
          - Distances between geoms: distances.md
          - Gradients through contact: gradients.md
          - Optimal control: optimal-control.md
          - Locomotion: locomotion.md
          - Terrain and rays: terrain.md
          - Episodes: episodes.md
          - Editing and randomizing models: editing.md
          - Motors: motors.md
          - Numerics: numerics.md
      - Model files:
          - The doctor: doctor.md
          - Auditing a model for MJX: audit.md
          - Model tools: model-tools.md
          - URDF: urdf.md
          - MJCF's defaults and traps: mjcf-traps.md
      - Running it:
          - Commands: commands.md
          - Performance: performance.md
          - Devices and limits: devices.md
          - Versions and back ends: versions.md
  - Examples:
      - Notebooks:
          - A tour: notebooks/1_tour.md
          - RL on rough terrain: notebooks/2_rough_terrain.md
          - Trajectory optimization and MPC: notebooks/3_trajectory_optimization.md
          - System identification: notebooks/4_system_identification.md
          - Model tools: notebooks/5_models.md
          - Reaching past an obstacle: notebooks/6_obstacles.md
      - Scripts:
          - Timing the step: examples/demo.md
          - Many devices: examples/sharding.md
          - Whole-body control: examples/whole_body.md
          - A Playground environment: examples/quadruped.md
          - Training it with PPO: examples/quadruped_ppo.md
  - API:
      - Overview: functions.md
      - api/kinematics.md
      - api/configurations.md
      - api/model.md
      - api/dynamics.md
      - api/inverse-kinematics.md
      - api/distances.md
      - api/simulation.md
      - api/locomotion.md
      - api/terrain.md
      - api/editing.md
      - api/motors.md
      - api/rotations.md
      - api/numerics.md
      - api/linalg.md
      - api/colors.md
      - api/mjcf.md
      - api/types.md
      - api/reference.md
  - Contributing:
      - Architecture: architecture.md
      - Development: development.md
      - Test robots: test-robots.md
