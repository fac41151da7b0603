// Written by generator/generate.py from PyTorch 2.13.0.
export default `

`;
