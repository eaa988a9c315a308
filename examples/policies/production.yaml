policies:
  # This covers `destroy`, members that a release drops, and the old objects of replacements.
  no-deletes-in-production:
    for: "*"
    require: ${action != 'delete' || !(stack.name in ['prod', 'production'])}
    message: Nothing is deleted in production.
