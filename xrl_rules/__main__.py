from xrl_rules.cli import main

main()
