/** Distillation: a small network learns from the probabilities that a larger one gives to every class. */
import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { type Batches, fit } from '@sconce/example-common/fit';
import { type Classifier, EPOCHS } from '@sconce/example-fashion-mnist/model';

/** The width of the student. The teacher's is 16. */
export const STUDENT_WIDTH = 4;
/** Divides the scores of both networks, which brings out what the teacher thinks of the unlikely classes. */
const TEMPERATURE = 2;
/** The teacher's share of the loss. The true labels have the rest. */
const TEACHER_SHARE = 0.7;
const MAX_LR = 1e-2;

/** Trains `student` to follow `teacher`, and yields the loss of each step. */
export function distill(
  student: Classifier,
  teacher: Classifier,
  batches: Batches,
  epochs = EPOCHS,
): AsyncGenerator<number> {
  const divergence = new nn.KLDivLoss({ reduction: 'batchmean', logTarget: true });
  const soften = (scores: torch.Tensor) => scores.div(TEMPERATURE).logSoftmax(1);
  teacher.eval();

  function lossOf(images: torch.Tensor, labels: torch.Tensor): torch.Tensor {
    const taught = torch.noGrad(() => soften(teacher.forward(images)));
    const scores = student.forward(images);
    // Softening shrinks the gradients by the square of the temperature, which this factor undoes.
    const soft = divergence.forward(soften(scores), taught).mul(TEMPERATURE ** 2);
    const hard = nn.functional.crossEntropy(scores, labels);
    return soft.mul(TEACHER_SHARE).add(hard.mul(1 - TEACHER_SHARE));
  }

  return fit(student, batches, { epochs, maxLr: MAX_LR, lossOf });
}
