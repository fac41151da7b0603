cmake_minimum_required(VERSION 3.18)
project(sconce_libtorch CXX)

# LibTorch's own TorchConfig.cmake wants a CUDA toolkit for a CUDA build. The addon has no device code, so it needs only
# the headers and three libraries.
foreach(name c10 torch_cpu torch)
  find_library(${name}_LIBRARY ${name} PATHS "${LIBTORCH}/lib" NO_DEFAULT_PATH REQUIRED)
endforeach()

add_library(addon MODULE addon.cc arguments.cc block_cache.cc ${CMAKE_JS_SRC})
set_target_properties(addon PROPERTIES PREFIX "" SUFFIX ".node" CXX_VISIBILITY_PRESET hidden BUILD_RPATH "${LIBTORCH}/lib")
target_compile_features(addon PRIVATE cxx_std_20)
target_include_directories(addon SYSTEM PRIVATE ${NODE_API_HEADERS} ${NODE_ADDON_API} "${LIBTORCH}/include")

# The library that brings in the GPU kernels is loaded on demand, and not linked.
target_compile_definitions(addon PRIVATE
  TORCH_LIBRARY_PATH="${LIBTORCH}/lib/${CMAKE_SHARED_LIBRARY_PREFIX}torch${CMAKE_SHARED_LIBRARY_SUFFIX}")

# The experimental version lets finalizers run during a collection, and so inside a synchronous loop.
target_compile_definitions(addon PRIVATE
  NAPI_EXPERIMENTAL NAPI_VERSION=2147483647 NODE_API_EXPERIMENTAL_NO_WARNING
  NODE_ADDON_API_CPP_EXCEPTIONS NODE_ADDON_API_CPP_EXCEPTIONS_ALL NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # The addon stays loaded after a worker thread ends, since LibTorch keeps pointing at its allocator.
  target_link_options(addon PRIVATE "LINKER:-z,nodelete")
endif()
if(SANITIZE)
  target_compile_options(addon PRIVATE -fsanitize=address -fno-omit-frame-pointer -g1)
  target_link_options(addon PRIVATE -fsanitize=address)
endif()
target_link_libraries(addon PRIVATE ${torch_cpu_LIBRARY} ${c10_LIBRARY} ${CMAKE_JS_LIB} ${CMAKE_DL_LIBS})

if(MSVC AND CMAKE_JS_NODELIB_DEF AND CMAKE_JS_NODELIB_TARGET)
  execute_process(COMMAND ${CMAKE_AR} /def:${CMAKE_JS_NODELIB_DEF} /out:${CMAKE_JS_NODELIB_TARGET} ${CMAKE_STATIC_LINKER_FLAGS})
endif()
