/** `torch.amp`. */
export { GradScaler, type GradScalerOptions, type GradScalerStateDict } from './grad-scaler.js';
