{scenario: peg.yaml, conditions: {near: {delay: 0}, far: {controller: wave}}, trials: 1}
