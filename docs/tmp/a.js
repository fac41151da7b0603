import { nn } from '@sconce/core';
console.log(new nn.Linear(1,2))
