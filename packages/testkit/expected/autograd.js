// Written by generator/generate.py from PyTorch 2.13.0.
export default `
["1juionb-pg5ba6","scope float32",[["float32",[3],"EE7nv+E2J77LcQG/",1.8],["float32",[3],"pcYGvsCsmr7Wuku+",2.7]]]
["1hp545z-1b9z8ev","scope float32",[["float32",[3],"BJ6ePnMhbz+niwo/",1.8]]]
["6totuz-50x4x5","scope float32",[["float32",[3],"n/Cnvo3lBEFKlS1B",11.0],["float32",[3],"mpJYvoa2xL8P3j3A",3.0]]]
["1ampxaa-991qka","scope float32",[["float32",[3],"KoyLQVHgpEJ2KChA",430.0],["float32",[3],"Te+fwdqNC8PP0bI/",810.0]]]
["9p1kjv-1spn0g7","scope float32",[["float32",[3],"Gut2P/Uqfz/8XuC+",3.6],["float32",[3],"KrJ4Pi3gVUAagNa/",15.0]]]
["st2hul-77ugq6","scope float32",[["float32",[3],"jsJeP6y/ej8RwmM/",0.98],["float32",[3],"mkffP+x/9T6UvFI/",1.7]]]
["1y62u84-1481zmw","scope float32",[["float32",[3],"FY84P7kaUr4w0Si+",1.6],["float32",[3],"AAAAAAAAAAAAAAAA"]]]
["3f3ljn-uk4guu","mul float32",[["float32",[3],"nhYjP7uvLz/Q1a4/",1.7]],[0],[["float32",[3],"CiC3v8cboT5GsIk/",1.4]]]
["mc0uk-1pijg5o","mul float32",[["float32",[3],"LKhSPwOBUD9VZQA/",1.4]],[0],[["float32",[3],"NobLP9jKrD5VPD0/",1.6]]]
["e8xgt5-j08lnb","setGradEnabled float32",[["float32",[3],"Xup/P+VyFD6xMVC/",1.0],["float32",[3],"KnfSvK9LfT+X9xQ/",1.5]],[1],[["float32",[3],"YuvzP7Q6cb1atmO/",1.9]]]
["1luwg5n-1ex87ax","checkpoint float32",[["float32",[3,4],"1fT/PWg57z77pBU+5faFPjC6TT0Rv407QYbHPr5FDj/vdQA+sDUpP5BBsT2KEgI+",1.8]],[0],[["float32",[3,4],"UybHvbgv9LqIxZ6+ozw4PvJ9nz5hQga+baauPOpYsr1vq3G9RvcOPdqcBD3PmN08",1.9],["float32",[4,4],"9LofvgA7HD2z9Mk8xfiCvgVTGz67gKU8yTwDwCeaqT9QzG++YDdSPIjgmD84i8i+rXJnvjK94jujHmI+R44FPQ==",4.9]]]
["y1pge4-rf1zzp","checkpoint float64",[["float64",[3,4],"kPE/v3N7jj+0pebtMVvUP9EIao+6itc/7lG15Dcm0z/S/lWe3Iq+PxsC7J3jJ84/GldM2p8e1D8iKCgvtyrVP+LM076TGcY/Pq7lcpIL5T+Ulo/gHVC+P3i7NhVOQKo/",2.0]],[0],[["float64",[3,4],"VGM/1eAl7b9WTuDnFdrKP9YmSUD/QbK/1RqEzLNdxz9y0jJiWsSxPwTiWL3MtbC/A4TKGsklqb9/DVlfZsCuv/ocMVzMVcy/yaXXW5iX7b/nFEo5zCLiP46B8XtAPMq/",9.2],["float64",[4,4],"fEBU/aqQzb+J2tO9yu3Jv0BIfy2qqMW/CpsHmyiBsz8YFrX0Sr6aP2ygjTicRt+/8TP/ZXcF0T9hSIccpiLbP6xeMG44JtQ/uimUORtg5D9UZNSIqKjhv7zTrcqBvec/ms/TGXw20T88472nCxXgPypgWTxb4sm/Bjtxspab278=",5.0]]]
["1ew09sc-1b634kj","checkpoint float32",[["float32",[3],"kBk/P2kWs7w1Kta+",1.2]],[0],[["float32",[3],"tVPCv9Puqj0bU1G/",2.2],["float32",[3],"G00PvSmi5rteVOY9",1.1]]]
["kdgpfc-5v3f17","checkpoint float32",[["float32",[],"bBTvPw==",1.9]],[0],[["float32",[3,4],"F3b6vkb4tr3YWhm9wq8dP/XNvL7okW28etOfvLw3zj5zYNo+ne4mvp9XxL15piu+",0.62],null]]
["1t4nlnp-12qr4h7","checkpoint float32",[["float32",[],"ASJ+Pw==",0.99]],[0],[["float32",[6,1,3],"F3Q6PduXRz35BcG9mOvgPWWbPz6ZCJi+p//iPQAC4TwUoA2+TXMuPQzuJL0SVBi7WSDzPX5fvL7QLn8+x9zrvU7QorxtSAo+",0.45],null]]
["kvi3la-1nzs1yk","checkpointSequential float32",[["float32",[3],"BargPmivuz6PXdQ+",0.44]],[0],[["float32",[3],"9OvzvteZIr2Zf2u+",0.8]]]
`;
