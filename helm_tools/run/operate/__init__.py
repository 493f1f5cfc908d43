"""What a person does to runs. The command line, the board and intake all call these."""
