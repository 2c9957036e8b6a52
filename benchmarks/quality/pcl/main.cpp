// Prints PCL's NARF key points, one "x y z" a line.
// Usage: pcl_narf CELL_RADIANS SUPPORT_METRES < float32 x y z triples in the optical frame
#include <pcl/features/range_image_border_extractor.h>
#include <pcl/keypoints/narf_keypoint.h>
#include <pcl/range_image/range_image.h>

#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: pcl_narf CELL_RADIANS SUPPORT_METRES < points\n", stderr);
    return 2;
  }
  pcl::PointCloud<pcl::PointXYZ> cloud;
  for (float p[3]; std::fread(p, sizeof p, 1, stdin) == 1;) cloud.push_back({p[0], p[1], p[2]});

  pcl::RangeImage image;
  image.createFromPointCloud(cloud, std::stof(argv[1]), pcl::deg2rad(360.0f), pcl::deg2rad(180.0f),
                             Eigen::Affine3f::Identity());
  pcl::RangeImageBorderExtractor borders(&image);
  pcl::NarfKeypoint detector(&borders, std::stof(argv[2]));
  pcl::PointCloud<int> cells;
  detector.compute(cells);
  for (const int cell : cells) std::printf("%f %f %f\n", image[cell].x, image[cell].y, image[cell].z);
}
