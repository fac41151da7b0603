/** einsum, and the other products that are written with matmul. */
import { FLOATS, FULL, row, withOptions } from '../../case/case.js';
import { any, listed } from '../../case/inputs.js';
import { torch } from '../../case/program.js';

/** Each equation, with the sizes of its operands as digits. */
const EQUATIONS = {
  'ij,jk': '23 34',
  'bhqd,bhkd->bhqk': '2234 2254',
  'i,j->ji': '3 4',
  'i,i': '5 5',
  'ii->i': '33',
  ii: '33',
  'iij,ji->': '334 43',
  'bA->Ab': '23',
  bA: '23',
  '...ij,...jk->...ik': '2123 434',
  'i...,i->...': '324 3',
  '...i->i': '234',
  'ij,ij->ij': '13 21',
  'ij,jk->ik': '21 34',
  'bn, anm, bm -> ba': '23 435 25',
  'ab,cd,bd->c': '23 45 35',
  'ij,jk->ki': '20 03',
};

const FACTORS = { beta: 2, alpha: -3 };

export const products = withOptions({ variants: [] }, [
  ...Object.entries(EQUATIONS).map(([equation, sizes]) =>
    row(
      sizes.split(' ').map((digits) => any(...[...digits].map(Number))),
      (...operands) => torch.einsum(equation, ...operands),
    ),
  ),
  row([any(2, 3, 4), any(2, 4)], (a, b) => torch.einsum('bij,bj->i', [a, b]), {
    dtypes: [...FLOATS, 'int32', 'int64'],
  }),
  row([any(), any(3)], (a, b) => torch.einsum(',i->i', a, b)),
  row([any(2, 3, 4), any(3, 4, 2)], (a, b) => [
    torch.tensordot(a, b),
    torch.tensordot(a, b, [
      [0, -1],
      [2, 1],
    ]),
    torch.tensordot(a, b, { dims: 0 }),
  ]),

  ...withOptions({ dtypes: [...FULL, 'int64'] }, [
    row([any(3), any(4)], (a, b) => [a.outer(b), a.kron(b)]),
    row([any(3, 4), any(4)], (a, b) => [a.mv(b), a.inner(b), a.inner(a), a.kron(b)]),
    row([any(3, 2, 3), any(3, 1, 3)], (a, b) => [a.cross(b), a.cross(b, -1), torch.linalg.cross(a, b)]),
    row([any(5), any(2, 3, 4), any(2, 4, 5)], (x, a, b) => [
      x.baddbmm(a, b),
      x.baddbmm(a, b, FACTORS),
      x.addbmm(a, b, FACTORS),
    ]),
    row([any(3), any(3, 4), any(4)], (x, a, b) => [x.addmv(a, b, FACTORS), a.addr(x, b, FACTORS)]),
  ]),
  row([any(2, 3, 5), any(2, 3, 4), any(2, 4, 5)], (x, a, b) => torch.baddbmm(x, a, b, { alpha: 0.5 }), {
    dtypes: FLOATS,
  }),
  row([listed([Number.NaN, 1]), any(2, 3, 4), any(2, 4, 2)], (x, a, b) => x.baddbmm(a, b, { beta: 0 })),

  row([any(2, 3), any(4, 2)], (a, b) => torch.einsum('ij,jk', a, b), { throws: 'ShapeError' }),
  row([any(2, 3)], (a) => torch.einsum('ii', a), { throws: 'ShapeError' }),
  row([any(2, 3)], (a) => torch.einsum('ijk', a), { throws: 'ShapeError' }),
  row([any(2, 3)], (a) => torch.einsum('ij->k', a), { throws: 'ArgumentError' }),
  row([any(2, 3)], (a) => torch.einsum('ij,jk', a), { throws: 'ArgumentError' }),
]);
