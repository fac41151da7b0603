export {
  GRUCell,
  GRUCellImpl,
  GRUCellOptions,
  LSTMCell,
  LSTMCellImpl,
  LSTMCellOptions,
  type RecurrentCellMembers,
  RNNCell,
  RNNCellImpl,
  RNNCellOptions,
} from './recurrent/cells.js';
export type { LSTMState } from './recurrent/driver.js';
export * from './recurrent/layers.js';
