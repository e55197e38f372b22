plugin: constructed
compose: {double: n * 2}
groups: {odd: n is odd}
