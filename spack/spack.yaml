# An example environment: `spack -e spack install` in a checkout builds its branch main.
spack:
  repos:
    rankscope: spack_repo/rankscope
  specs:
  - rankscope +python ^openmpi
  concretizer:
    unify: true
  view: true

  # To build from a git server instead:
  # packages:
  #   rankscope:
  #     package_attributes:
  #       git: URL
