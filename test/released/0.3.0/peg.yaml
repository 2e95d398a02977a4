{kind: manipulation, delay: 0.1}
