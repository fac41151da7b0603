import * as torch from '@sconce/core';
console.log(new torch.nn.Linear(1,2), torch.nn.functional.relu)
