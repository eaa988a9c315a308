config:
  colour: red
key: "v1:argon2id:f8e0bdbb64aaefeabda02cd607fa4d2b:IxwmNmaqZBTVM7oeDSwQwa2dX3metAcEqCUq4GhnHZ39mSwHPyTh33XeRXpH7zIPmKrshdka8BIU1LT3C/jlXtLRU1IBGcXI"
secrets:
  pin: wkFEbqIbdfp7gPcRHkwpX2gCFGaZyTBc1LOtQBr/tnOwiglMzctpokDa7YW+MDpbJA+2fG96Mdc=
