# Finds the CUDA toolkit whose assembler and linker Clang uses for NVIDIA, and adapts it for sm_90a.

# The CUDA toolkits on this machine, as folders that hold bin/ptxas and bin/nvlink.
function(list_cuda_toolkits result)
  if(ROOKERY_CUDA_PATH)
    set(folders ${ROOKERY_CUDA_PATH})
  else()
    find_program(ptxas ptxas NO_CACHE)
    file(REAL_PATH "${ptxas}" ptxas)
    string(REGEX REPLACE "/bin/ptxas$" "" on_path "${ptxas}")
    file(GLOB usual /usr/local/cuda* /opt/cuda*)
    set(folders $ENV{CUDA_PATH} $ENV{CUDA_HOME} ${installed}/cuda ${on_path} ${usual} /usr/lib/cuda
        ${installed}/cuda-13/nvidia/cu13)
  endif()
  set(found "")
  foreach(folder IN LISTS folders)
    if(EXISTS ${folder}/bin/ptxas AND EXISTS ${folder}/bin/nvlink AND EXISTS ${folder}/include/cuda.h)
      list(APPEND found ${folder})
    endif()
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Takes the first toolkit that knows every NVIDIA target and works with this Clang. Sets `cuda` and
# `cuda_version`, in the driver's form (12090 for 12.9), or else `problem`.
function(choose_cuda clang_version targets)
  list_cuda_toolkits(folders)
  list(FILTER targets INCLUDE REGEX "^sm_")
  # CUDA 12.9 knows every card but these.
  set(cure "'./bootstrap cuda'")
  if(targets MATCHES "sm_88|sm_110")
    set(cure "'./bootstrap cuda-13'")
  endif()
  set(cure "Install another with ${cure}, or name one with -DROOKERY_CUDA_PATH=DIR")
  set(cause "no CUDA toolkit with bin/ptxas, bin/nvlink and include/cuda.h was found. ${cure}")
  set(needs_newer_clang FALSE)
  foreach(folder IN LISTS folders)
    execute_process(COMMAND ${folder}/bin/ptxas --version OUTPUT_VARIABLE text ERROR_QUIET)
    if(NOT text MATCHES "release ([0-9]+)\\.([0-9]+)")
      continue()
    endif()
    set(release ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
    math(EXPR number "${CMAKE_MATCH_1} * 1000 + ${CMAKE_MATCH_2} * 10")
    execute_process(COMMAND ${folder}/bin/ptxas --help OUTPUT_VARIABLE text ERROR_QUIET)
    string(REGEX MATCHALL "sm_[0-9a-z]+" known "${text}")
    set(unknown ${targets})
    list(REMOVE_ITEM unknown "" ${known})
    if(unknown)
      if(NOT needs_newer_clang)
        list(JOIN unknown ", " unknown)
        set(cause "CUDA ${release} (${folder}) does not know ${unknown}. ${cure}")
      endif()
    elseif(number LESS 12040 AND "sm_90a" IN_LIST targets)
      if(NOT needs_newer_clang)
        set(cause "CUDA ${release} (${folder}) lacks the int8 wgmma that sm_90a needs, which came in 12.4. ${cure}")
      endif()
    elseif(number GREATER_EQUAL 13000 AND clang_version VERSION_LESS 21.1)
      set(needs_newer_clang TRUE)
      string(CONCAT cause "Clang ${clang_version} cannot work with CUDA ${release} (${folder}): the program "
             "would build, and then find no device. Install CUDA 12 with './bootstrap cuda', or LLVM 22 "
             "with './bootstrap llvm', or name a toolkit with -DROOKERY_CUDA_PATH=DIR")
    else()
      cmake_path(ABSOLUTE_PATH folder)
      set(cuda ${folder} PARENT_SCOPE)
      set(cuda_version ${number} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(problem "${cause}" PARENT_SCOPE)
endfunction()

# LLVM 19 has no device runtime for sm_90a, but sm_90's serves under that name.
function(relabel_sm_90_runtime compiler libdir object)
  cmake_path(REPLACE_FILENAME libdir bin OUTPUT_VARIABLE bindir)
  file(WRITE ${object}.c "")
  execute_process(COMMAND ${bindir}/clang-offload-packager -o ${object}.bin
    --image=file=${libdir}/libomptarget-nvptx-sm_90.bc,triple=nvptx64-nvidia-cuda,arch=sm_90a,kind=openmp,feature=+ptx80)
  execute_process(COMMAND ${compiler} ${cross} -c -fPIC ${object}.c -o ${object} -Xclang -fembed-offload-object=${object}.bin)
endfunction()

# A team on sm_90a has more than 48 KB only if nvlink gets an option that Clang does not pass on.
# So Clang is given a folder of links to the toolkit, with a script for its nvlink.
function(wrap_nvlink cuda folder)
  file(REMOVE_RECURSE ${folder})
  file(MAKE_DIRECTORY ${folder}/bin)
  file(GLOB parts RELATIVE ${cuda} ${cuda}/* ${cuda}/bin/*)
  list(REMOVE_ITEM parts bin bin/nvlink)
  foreach(part IN LISTS parts)
    file(CREATE_LINK ${cuda}/${part} ${folder}/${part} SYMBOLIC)
  endforeach()
  file(WRITE ${folder}/bin/nvlink "#!/bin/sh\n"
       "case \" $* \" in *' sm_90a '*) set -- --enable-extended-smem=true \"$@\" ;; esac\n"
       "exec \"${cuda}/bin/nvlink\" \"$@\"\n")
  file(CHMOD ${folder}/bin/nvlink PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
       GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endfunction()
