# A namespace with a quota for each team, written in Python. It needs Python 3.10 and no packages.
#
#   isoform up --config 'teams={search: 10, payments: 4}'
name: program-python
program: [python3, stack.py]

config:
  teams:
    description: How many pods each team may run.
    type: map
    default: {search: 10}
