#pragma once

namespace sconce {

// Makes LibTorch keep freed CPU blocks for reuse, so that a large op does not fault in new pages for its result.
// It applies to the whole process, and later calls do nothing.
void installBlockCache();

// Returns every kept block to the system.
void emptyBlockCache();

}  // namespace sconce
