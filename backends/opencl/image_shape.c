#include "backends/opencl/image_shape.h"

static const char *dtype_of(cl_channel_type type)
{
    switch (type) {
    case CL_SNORM_INT8:
        return "snorm8";
    case CL_SNORM_INT16:
        return "snorm16";
    case CL_UNORM_INT8:
        return "unorm8";
    case CL_UNORM_INT16:
        return "unorm16";
    case CL_UNORM_INT24:
        return "unorm24";
    case CL_UNORM_SHORT_565:
        return "unorm565";
    case CL_UNORM_SHORT_555:
        return "unorm555";
    case CL_UNORM_INT_101010:
        return "unorm101010";
    case CL_UNORM_INT_101010_2:
        return "unorm1010102";
    case CL_SIGNED_INT8:
        return "int8";
    case CL_SIGNED_INT16:
        return "int16";
    case CL_SIGNED_INT32:
        return "int32";
    case CL_UNSIGNED_INT8:
        return "uint8";
    case CL_UNSIGNED_INT16:
        return "uint16";
    case CL_UNSIGNED_INT32:
        return "uint32";
    case CL_HALF_FLOAT:
        return "float16";
    case CL_FLOAT:
        return "float32";
    default:
        return NULL;
    }
}

static int64_t channels_of(cl_channel_order order)
{
    switch (order) {
    case CL_R:
    case CL_A:
    case CL_Rx:
    case CL_INTENSITY:
    case CL_LUMINANCE:
    case CL_DEPTH:
        return 1;
    case CL_RG:
    case CL_RA:
    case CL_RGx:
    case CL_DEPTH_STENCIL:
        return 2;
    case CL_RGB:
    case CL_RGBx:
    case CL_sRGB:
    case CL_sRGBx:
        return 3;
    case CL_RGBA:
    case CL_BGRA:
    case CL_ARGB:
    case CL_ABGR:
    case CL_sRGBA:
    case CL_sBGRA:
        return 4;
    default:
        return KLAP_DYNAMIC;
    }
}

static const char *layout_of(cl_mem_object_type type)
{
    switch (type) {
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
        return "NWC";
    case CL_MEM_OBJECT_IMAGE2D:
        return "HWC";
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
        return "NHWC";
    case CL_MEM_OBJECT_IMAGE3D:
        return "DHWC";
    default:
        return "WC";
    }
}

static int64_t extent_of(cl_mem image, char axis)
{
    cl_image_info which = axis == 'N'   ? CL_IMAGE_ARRAY_SIZE
                          : axis == 'D' ? CL_IMAGE_DEPTH
                          : axis == 'H' ? CL_IMAGE_HEIGHT
                                        : CL_IMAGE_WIDTH;
    size_t extent;

    return driver.clGetImageInfo(image, which, sizeof extent, &extent, NULL) ? KLAP_DYNAMIC
                                                                             : (int64_t)extent;
}

void image_shape_read(cl_mem image, struct image_shape *out_shape)
{
    cl_mem_object_type type = 0;
    cl_image_format format = {0};
    size_t rank = 0;

    driver.clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof type, &type, NULL);
    driver.clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    const char *layout = layout_of(type);
    for (; layout[rank] != 'C'; rank++)
        out_shape->dims[rank] = extent_of(image, layout[rank]);
    out_shape->dims[rank++] = channels_of(format.image_channel_order);
    out_shape->tensor = (struct klap_tensor){.dtype = dtype_of(format.image_channel_data_type),
                                             .layout = layout,
                                             .dims = out_shape->dims,
                                             .rank = rank};
}
